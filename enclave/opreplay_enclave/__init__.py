"""The online side: the enclave process and the PostgreSQL cluster around it."""
