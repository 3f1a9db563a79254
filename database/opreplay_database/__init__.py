"""The PostgreSQL side: the catalog, the cluster and its processes, the SQL client, and maintenance."""
