from mien.cli.main import app

app(prog_name="mien")
