"""What an agent may ask of its client: permission, files, terminals and answers."""
