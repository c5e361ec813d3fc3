"""A result as one HTML file, or as a folder of files. Plotting libraries load only on use."""

from stabilize.report.folder import check_folder
from stabilize.report.writing import write_folder, write_report

__all__ = ["check_folder", "write_folder", "write_report"]
