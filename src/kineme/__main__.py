from kineme.cli.app import app

app(prog_name="kineme")
