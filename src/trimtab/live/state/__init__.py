"""The ConfigMap in which trimtab's programs keep what must outlast them."""
