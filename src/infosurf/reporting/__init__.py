"""Figures and self-contained HTML pages, shared by every report."""
