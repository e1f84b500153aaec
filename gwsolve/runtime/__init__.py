"""How work is cached and spread over processes."""
