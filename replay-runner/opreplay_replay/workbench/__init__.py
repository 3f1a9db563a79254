"""The DBA's side: listing, replaying and debugging anonymized logs. It needs no key and no solver."""
