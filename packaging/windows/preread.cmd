@"%~dp0python\python.exe" -I -m preread.cli.launcher %*
