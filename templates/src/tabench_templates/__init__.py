"""`tabench new`: working templates for each kind of plugin."""
