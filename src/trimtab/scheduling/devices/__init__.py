"""Dynamic resource allocation: which devices a pod's claims can have, on which nodes."""
