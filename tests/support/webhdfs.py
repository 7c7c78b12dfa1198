"""A name node and a data node that speak WebHDFS over a folder, written from the protocol's description."""

import json
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


@contextmanager
def webhdfs(folder):
    """Gives the server, whose `calls` are the queries that it has had. Only the user `ada` may write."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def answer(self, status, body, **headers):
            data = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in {"Content-Length": len(data), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

        def refuse(self, status, exception, message):
            self.answer(status, {"RemoteException": {"exception": exception, "message": message}})

        def serve(self):
            url = urlsplit(self.path)
            query = dict(parse_qsl(url.query))
            server.calls.append(query)
            path = folder / unquote(url.path).removeprefix("/webhdfs/v1/")
            if server.is_standby:
                self.refuse(
                    403, "StandbyException", "Operation category READ is not supported in state standby"
                )
            elif self.command != "GET" and query.get("user.name") != "ada":
                self.refuse(403, "AccessControlException", "Permission denied: access=WRITE\n\tat org.apache")
            elif query["op"] in ("OPEN", "CREATE") and "datanode" not in query:
                self.answer(307, b"", Location=f"http://{self.headers['Host']}{self.path}&datanode=1")
            else:
                try:
                    self.answer(200, self.perform(path, query))
                except FileNotFoundError:
                    self.refuse(404, "FileNotFoundException", "File does not exist")
                except OSError as error:
                    self.refuse(403, "IOException", error.strerror)

        do_GET = do_PUT = do_DELETE = serve

        def perform(self, path, query):
            match self.command, query["op"]:
                case "GET", "GETFILESTATUS":
                    return {"FileStatus": status(path, "")}
                case "GET", "LISTSTATUS":
                    listed = (
                        [status(p, p.name) for p in path.iterdir()] if path.is_dir() else [status(path, "")]
                    )
                    return {"FileStatuses": {"FileStatus": listed}}
                case "GET", "OPEN":
                    return path.read_bytes()[int(query["offset"]) :][: int(query["length"])]
                case "PUT", "CREATE":
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(self.rfile.read(int(self.headers["Content-Length"])))
                case "PUT", "MKDIRS":
                    path.mkdir(parents=True, exist_ok=True)
                case "PUT", "RENAME":
                    path.rename(folder / query["destination"].lstrip("/"))
                case "DELETE", "DELETE":
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
            return {"boolean": True}

    def status(path, name):
        found = path.stat()
        kind = "DIRECTORY" if path.is_dir() else "FILE"
        modified = found.st_mtime_ns // 10**6
        return {
            "pathSuffix": name,
            "type": kind,
            "length": found.st_size,
            "modificationTime": modified,
            "blockSize": 2**26,
            **{"permission": "755", "owner": "ada", "group": "supergroup"},
        }

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.is_standby = [], False
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
