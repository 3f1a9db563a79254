"""Installed as `opreplay_enclave.postgres`, the name under which programs import `authenticate`."""
