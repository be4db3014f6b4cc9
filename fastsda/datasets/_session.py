"""An HTTP session that waits for a busy server. pooch's own retries ignore what the server says."""

from requests import Session
from requests.adapters import HTTPAdapter
from urllib3 import BaseHTTPResponse, Retry

LONGEST_WAIT_SECONDS = 120


class _BoundedRetry(Retry):
    def get_retry_after(self, response: BaseHTTPResponse) -> float | None:
        seconds = super().get_retry_after(response)
        if seconds is not None and seconds > LONGEST_WAIT_SECONDS:
            raise OSError(f"the server is busy, and asks for a pause of {seconds / 60:.0f} minutes")
        return seconds


def patient_session() -> Session:
    retry = _BoundedRetry(
        total=6,
        backoff_factor=1,  # pauses of 0, 2, 4, ... 32 seconds, unless Retry-After names one
        status_forcelist=(429, 500, 502, 503, 504),
        raise_on_status=False,
        connect=0,  # someone who is offline should learn that at once
        read=2,
        other=0,
    )
    session = Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))
    return session
