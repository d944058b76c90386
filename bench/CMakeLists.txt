# Programs that the scripts in this folder time.
