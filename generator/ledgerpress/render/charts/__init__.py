"""The matplotlib charts. Their titles, legends and text alternatives are in the templates."""
