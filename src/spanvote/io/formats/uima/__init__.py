"""What INCEpTION and WebAnno export: CAS XMI, CAS JSON, WebAnno TSV 3, and whole projects."""
