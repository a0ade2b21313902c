"""The review loop through a real Label Studio server, on this machine's loopback address.

Label Studio is installed into a temporary environment, unless you give the path of its command.
The annotators are simulated. The project has attributes, relations and names of its own.
"""

import json
import os
import random
import secrets
import socket
import subprocess
import sys
import tempfile
import time
import venv
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.request import ProxyHandler, Request, build_opener

from targets import check, finish

import spanvote

SETUP = """<View>
  <Relations><Relation value="treats"/></Relations>
  <Labels name="ner" toName="note"><Label value="Drug"/><Label value="Symptom"/></Labels>
  <Text name="note" value="$body"/>
  <Choices name="state" toName="note" perRegion="true">
    <Choice value="present"/><Choice value="negated"/>
  </Choices>
  <Choices name="urgency" toName="note"><Choice value="low"/><Choice value="high"/></Choices>
</View>"""
DRUGS = ("aspirin", "ibuprofen", "insulin", "codeine", "naproxen", "heparin")
SYMPTOMS = ("fever", "back pain", "nausea", "a rash", "cramps")
TEXTS = [f"🙂 We gave {drug} today, for {symptom}." for drug in DRUGS for symptom in SYMPTOMS]
SILENT = {"COLLECT_ANALYTICS": "0", "LATEST_VERSION_CHECK": "0"}
SILENT |= {"SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": ""}
REVIEWED = 8


def results(text, chance=None):
    """A true answer, or with `chance` a faulty one."""

    def slips():
        return chance is not None and chance.random() < 0.25

    def result(tag, kind, value, **more):
        return {"from_name": tag, "to_name": "note", "type": kind, "value": value, **more}

    number, found = TEXTS.index(text), []
    for name, label, words in (("d", "Drug", DRUGS), ("s", "Symptom", SYMPTOMS)):
        word = next(own for own in words if own in text)
        place = {"start": text.index(word), "end": text.index(word) + len(word), "text": word}
        if not slips():
            found.append(result("ner", "labels", place | {"labels": [label]}, id=name))
            state = ("present", "negated")[(number % 3 == 0) != slips()]
            if label == "Symptom":
                found.append(result("state", "choices", place | {"choices": [state]}, id=name))
    if len(found) == 3 and not slips():
        ends = {"from_id": "d", "to_id": "s", "direction": "right"}
        found.append({"type": "relation", "labels": ["treats"], **ends})
    return [*found, result("urgency", "choices", {"choices": [("low", "high")[number % 2]]})]


def content(document):
    entities = [(own.text, own.label, sorted(own.attributes.items())) for own in document.entities]
    links = {(entities[own.head][0], entities[own.tail][0]) for own in document.relations}
    return sorted(entities), links, document.metadata.get("urgency")


def by_text(path):
    return {own.text: content(own) for own in spanvote.read(path) if own.entities is not None}


def request(port, token, path, body=None):
    headers = {"Authorization": f"Token {token}", "Content-Type": "application/json"}
    data = None if body is None else json.dumps(body).encode()
    asked = Request(f"http://127.0.0.1:{port}/api/{path}", data, headers)
    try:
        with build_opener(ProxyHandler({})).open(asked) as reply:
            return json.load(reply)
    except HTTPError as error:
        sys.exit(f"{path}: HTTP {error.code}: {error.read().decode()[:1000]}")


@contextmanager
def server(command, folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    token, environment = secrets.token_hex(20), os.environ | SILENT
    environment["LABEL_STUDIO_BASE_DATA_DIR"] = str(folder / "server")
    options = f"-b --internal-host 127.0.0.1 -p {port} --enable-legacy-api-token"
    options += f" --username judge@example.org --password {token} --user-token {token}"
    with open(folder / "server.log", "w") as log:
        arguments = [command, "start", *options.split()]
        process = subprocess.Popen(arguments, env=environment, stdout=log, stderr=log)
    try:
        while process.poll() is None:
            try:
                request(port, token, "projects")
                break
            except URLError:
                time.sleep(1)
        else:
            sys.exit((folder / "server.log").read_text())
        yield partial(request, port, token)
    finally:
        process.terminate()
        process.wait()


def run(line):
    print(f"\n$ spanvote {line}", flush=True)
    subprocess.run([sys.executable, "-m", "spanvote", *line.split()], check=True)


def new_project(api, setup, tasks):
    project = api("projects", {"title": secrets.token_hex(4), "label_config": setup})["id"]
    api(f"projects/{project}/import", tasks)
    return project, api(f"tasks?project={project}&fields=all&page_size=100")["tasks"]


def export(api, project, name):
    tasks = api(f"projects/{project}/export?exportType=JSON&download_all_tasks=true")
    Path(name).write_text(json.dumps(tasks))


def load(name):
    return json.loads(Path(name).read_text())


def round_trip(api):
    project, tasks = new_project(api, SETUP, [{"body": text, "ward": 3} for text in TEXTS])
    for number in range(3):
        name, chance = f"simulated{number}", random.Random(number)
        user = api("users/", {"email": f"{name}@example.org", "username": name})["id"]
        for task in tasks:
            answer = {"result": results(task["data"]["body"], chance), "completed_by": user}
            api(f"tasks/{task['id']}/annotations", answer)
    export(api, project, "export.json")
    run("merge export.json -o merged.jsonl")
    run(f"review export.json -n {REVIEWED} -o tasks.json --to label-studio")
    check(not Path("tasks.setup.xml").exists(), "the project's own names")

    project, tasks = new_project(api, SETUP, load("tasks.json"))
    merged = by_text("merged.jsonl")
    stored = [{"data": own["data"], "predictions": own["predictions"]} for own in tasks]
    Path("stored.json").write_text(json.dumps(stored))
    check(by_text("stored.json").items() <= merged.items(), "the predictions, as stored")
    # Nobody opens the last task.
    corrected = [own["data"]["body"] for own in tasks[:-1]]
    for task, text in zip(tasks, corrected, strict=False):
        answer = {"result": results(text), "parent_prediction": task["predictions"][0]["id"]}
        api(f"tasks/{task['id']}/annotations", answer)
    export(api, project, "reviewed.json")
    run("merge export.json --gold reviewed.json -o final.jsonl")

    truth = [{"data": {"body": own}, "annotations": [{"result": results(own)}]} for own in TEXTS]
    Path("truth.json").write_text(json.dumps(truth))
    truth, final = by_text("truth.json"), spanvote.read("final.jsonl")
    gold = {own.text: content(own) for own in final if own.gold}
    check(gold == {text: truth[text] for text in corrected}, "the corrections, as gold")
    check(any(merged[text] != truth[text] for text in corrected), "something to correct")

    run("convert final.jsonl -o final.json --to label-studio-annotations")
    project, _ = new_project(api, Path("final.setup.xml").read_text(), load("final.json"))
    export(api, project, "again.json")
    check(by_text("again.json") == by_text("final.jsonl"), "the final corpus, in a new project")


def install(folder):
    venv.create(folder, with_pip=True)
    subprocess.run([folder / "bin" / "pip", "install", "-q", "label-studio"], check=True)
    return folder / "bin" / "label-studio"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        command = Path(sys.argv[1]).absolute() if sys.argv[1:] else install(Path(name, "venv"))
        with server(command, Path(name)) as api, chdir(name):
            round_trip(api)
    finish()
    print("\nEvery check passed.")
