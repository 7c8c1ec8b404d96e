// git.exe for Wine. It has the Linux git do the work, in the same folder and with the same GIT_DIR and GIT_WORK_TREE.
#include <windows.h>

#include <fcntl.h>
#include <io.h>
#include <stdio.h>

static char *unix_path(const WCHAR *path) {
    char *(*convert)(const WCHAR *) = (void *)GetProcAddress(GetModuleHandleA("kernel32"), "wine_get_unix_file_name");
    return path ? convert(path) : "";
}

static void pass_on(const WCHAR *name, FILE *stream) {
    FILE *file = _wfopen(name, L"rb");
    _setmode(_fileno(stream), _O_BINARY);
    for (int byte; (byte = fgetc(file)) != EOF;) fputc(byte, stream);
    fclose(file);
    DeleteFileW(name);
}

int wmain(int count, WCHAR **arguments) {
    // Wine's pipes are not the kernel's, so the output goes through files.
    WCHAR folder[MAX_PATH], out[MAX_PATH], err[MAX_PATH];
    GetTempPathW(MAX_PATH, folder);
    GetTempFileNameW(folder, L"out", 0, out);
    GetTempFileNameW(folder, L"err", 0, err);
    char *script = "exec >\"$1\" 2>\"$2\"; cd \"$3\" || exit; unset GIT_DIR GIT_WORK_TREE;"
                   "[ -z \"$4\" ] || export GIT_DIR=\"$4\" GIT_WORK_TREE=\"$5\"; shift 5; exec git \"$@\"";
    char *words[256] = {"/bin/sh", "-c", script, "git", unix_path(out), unix_path(err), unix_path(L"."),
                        unix_path(_wgetenv(L"GIT_DIR")), unix_path(_wgetenv(L"GIT_WORK_TREE"))};
    if (count > 200) return 129;
    for (int at = 1; at < count; at++) {
        int size = 3 * lstrlenW(arguments[at]) + 1;
        WideCharToMultiByte(CP_UTF8, 0, arguments[at], -1, words[8 + at] = malloc(size), size, NULL, NULL);
    }
    LONG (*spawn)(char **, int) = (void *)GetProcAddress(GetModuleHandleA("ntdll"), "__wine_unix_spawnvp");
    LONG status = spawn(words, TRUE);
    pass_on(out, stdout);
    pass_on(err, stderr);
    return status;
}
