"""One adapter per agent, behind one protocol. An agent's formats end here."""
