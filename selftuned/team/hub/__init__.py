"""`selftuned hub`: the server that a team hosts. All its state is in its database."""
