"""Information at a design, exact or sampled. Nothing here knows of storage or scheduling."""
