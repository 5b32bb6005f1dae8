"""The sampled methods: simulate datasets, then score them."""
