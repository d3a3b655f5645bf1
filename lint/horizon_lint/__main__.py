from horizon_lint.cli.main import run

run()
