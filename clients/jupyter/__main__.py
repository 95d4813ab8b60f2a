import sys

from koine_kernel.command import main

sys.exit(main())
