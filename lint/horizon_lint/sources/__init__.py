"""Which files a repository has, and their bytes: from a folder, a git commit or memory."""
