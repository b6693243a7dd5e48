"""A fuzzer for captured state: random routes to it, random changes, and plain Python as the judge."""
