"""The browser backend: real WebGL in headless Chromium."""

from .executor import BrowserExecutor

__all__ = ["BrowserExecutor"]
