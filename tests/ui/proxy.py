"""A real nginx on loopback that ends TLS before the app, as a host's proxy does."""

import shutil
import subprocess
from contextlib import contextmanager

from tests.ui.browser import free_port, listening

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
_CONFIG = """
daemon off; master_process off; pid nginx.pid; events {}
http {
  access_log off; client_max_body_size 0;
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path cgi; uwsgi_temp_path wsgi; scgi_temp_path scgi;
  server {
    listen 127.0.0.1:PORT ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
    location /framed {
      default_type text/html;
      return 200 '<iframe src="https://$arg_host:PORT/$arg_page" width="1250" height="850"></iframe>';
    }
    location / {
      proxy_pass APP; proxy_http_version 1.1;
      proxy_set_header Host $http_host; proxy_set_header X-Forwarded-Proto https;
      proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection upgrade;
      proxy_set_header Cookie COOKIES;
    }
  }
}
"""


@contextmanager
def proxying(address, folder, *, strips_cookies=False):
    """Yields its port. /framed?host=H&page=P shows the app in a frame, from another site."""
    certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key.pem -out cert.pem"
    subprocess.run(["openssl", *certificate.split()], cwd=folder, check=True, capture_output=True)
    port = free_port()
    config = _CONFIG.replace("PORT", str(port)).replace("APP", address)
    (folder / "nginx.conf").write_text(config.replace("COOKIES", '""' if strips_cookies else "$http_cookie"))
    with listening([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "error.log"], port):
        yield port
