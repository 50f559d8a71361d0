"""One module of commands per subject. A command parses, makes its request, and renders the answer."""
