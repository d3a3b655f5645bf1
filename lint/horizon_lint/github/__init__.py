"""Reviews of GitHub pull requests. Only `api` uses the network."""
