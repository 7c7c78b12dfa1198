/* Loaded with LD_PRELOAD. Each sync, SQLite's too, first waits for the recorder to note what it covers. */
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <errno.h>
#include <unistd.h>

static void report(int file) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char *path = getenv("SYNC_RECORDER");
    char answer;
    if (!path) return;
    strncpy(address.sun_path, path, sizeof address.sun_path - 1);
    int line = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(line, (struct sockaddr *)&address, sizeof address) == 0) {
        send(line, &file, sizeof file, MSG_NOSIGNAL);
        while (read(line, &answer, 1) < 0 && errno == EINTR) {}
    }
    close(line);
}

int fsync(int file) {
    report(file);
    return syscall(SYS_fsync, file);
}

int fdatasync(int file) {
    report(file);
    return syscall(SYS_fdatasync, file);
}
