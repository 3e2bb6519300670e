name: test
on: [push, pull_request]
permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # Some tests kill an engine, so they start their own, which cannot run beside the runner's.
      - run: sudo systemctl stop docker.socket docker.service && sudo ip link delete docker0
      - run: sudo env CI=true ALL_CHAPTERS=1 PATH="$PATH" ./run test

  official-image:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: docker build -t browser-sandbox-lab:official images/playwright
      - run: ./run review --target hardened --image browser-sandbox-lab:official --out out/official
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: official-image-review
          path: out/official

  webkit:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: ./run setup --preview
      - run: .venv/bin/python -m pytest tests/platforms/engines/test_webkit.py tests/platforms/engines/test_webkit_attacks.py
