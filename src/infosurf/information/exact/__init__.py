"""The exact method: lump datasets into classes, count each class, integrate, and stream."""
