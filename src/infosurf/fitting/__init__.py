"""Models against data: evidence and posteriors, and simulated studies that foretell them."""
