/* selftune-relay SOCKET ROUTE: posts stdin to the daemon at /hooks/ROUTE and repeats its answer.
 *
 * 200: the body goes to stdout. 423: the body goes to stderr and the exit code is 2.
 * Anything else, or no whole answer in time: silence and exit code 0, so the agent carries on.
 * selftune_client/relay.py is the same program in Python. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

enum { DEADLINE_MICROSECONDS = 200000, MAX_REQUEST = 16 << 20, MAX_ANSWER = 64 << 10 };

static char request[MAX_REQUEST + 1], answer[MAX_ANSWER + 1];

static void give_up(int signal_number) {
    (void)signal_number;
    _exit(0);
}

static size_t read_up_to(int from, char *buffer, size_t limit) {
    size_t size = 0;
    ssize_t count;
    while (size < limit && (count = read(from, buffer + size, limit - size)) > 0) size += (size_t)count;
    return size;
}

static void write_all(int to, const char *data, size_t size) {
    while (size > 0) {
        ssize_t count = write(to, data, size);
        if (count <= 0) give_up(0);
        data += count;
        size -= (size_t)count;
    }
}

int main(int argc, char **argv) {
    struct itimerval deadline = {.it_value = {.tv_usec = DEADLINE_MICROSECONDS}};
    signal(SIGALRM, give_up);
    signal(SIGPIPE, give_up);
    setitimer(ITIMER_REAL, &deadline, NULL);

    /* Read first, whatever follows: the agent must not meet a closed pipe. */
    size_t size = read_up_to(STDIN_FILENO, request, sizeof request);
    if (size > MAX_REQUEST) {
        while (read_up_to(STDIN_FILENO, request, sizeof request) > 0) {}
        return 0;
    }

    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (argc != 3 || strlen(argv[1]) >= sizeof address.sun_path || strpbrk(argv[2], " \r\n")) return 0;
    struct stat owner;
    if (stat(argv[1], &owner) != 0 || owner.st_uid != geteuid()) return 0; /* prompts go to no other user's socket */
    strcpy(address.sun_path, argv[1]);
    int daemon = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connect(daemon, (struct sockaddr *)&address, sizeof address) != 0) return 0;

    char head[512];
    int head_size = snprintf(head, sizeof head, "POST /hooks/%s HTTP/1.0\r\nContent-Length: %zu\r\n\r\n", argv[2], size);
    if (head_size < 0 || (size_t)head_size >= sizeof head) return 0;
    write_all(daemon, head, (size_t)head_size);
    write_all(daemon, request, size);

    size = read_up_to(daemon, answer, MAX_ANSWER);
    const char *body = strstr(answer, "\r\n\r\n"), *length = strstr(answer, "\r\ncontent-length: ");
    if (!body || !length || length > body) return 0;
    body += strlen("\r\n\r\n");
    size -= (size_t)(body - answer);
    if (strtoul(length + strlen("\r\ncontent-length: "), NULL, 10) != size) return 0;

    int blocked = strncmp(answer, "HTTP/1.1 423 ", 13) == 0;
    if (blocked || strncmp(answer, "HTTP/1.1 200 ", 13) == 0) write_all(blocked ? STDERR_FILENO : STDOUT_FILENO, body, size);
    return blocked ? 2 : 0;
}
