"""The side of the DBA, who has no key: the anonymized log, the bundle and the workbench."""
