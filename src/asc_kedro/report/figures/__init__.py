"""The report's figures. Each function returns SVG."""
