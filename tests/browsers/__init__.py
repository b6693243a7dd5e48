"""Exported modules in Firefox, WebKit and Chromium."""
