"""The spreadsheet page."""

from lungrisk.web.workbench.page import routes

__all__ = ["routes"]
