from spanvote.cli import main

main()
