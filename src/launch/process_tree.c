#include "launch/process_tree.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/process.h"
#include "base/text.h"

/* `path` is a /proc/PID/task/TID/children, which lists pids. */
static void signal_listed_children(process_tree *tree, const char *path, int signal_number)
{
    FILE *list = fopen(path, "re");
    if (!list)
        return;

    char word[16];
    while (fscanf(list, "%15s", word) == 1) {
        long child = strtol(word, NULL, 10);

        if (child > 1)
            process_tree_signal(tree, (pid_t)child, signal_number);
    }
    fclose(list);
}

/* Children come before their parent, while /proc still lists them under it. */
void process_tree_signal(process_tree *tree, pid_t root, int signal_number)
{
    char *pattern = xasprintf("/proc/%d/task/*/children", (int)root);
    glob_t lists;

    if (glob(pattern, 0, NULL, &lists) == 0)
        for (size_t i = 0; i < lists.gl_pathc; i++)
            signal_listed_children(tree, lists.gl_pathv[i], signal_number);
    globfree(&lists);
    free(pattern);

    if (kill(root, signal_number) == 0)
        VEC_PUSH(tree, root);
}

bool process_tree_is_running(process_tree *tree)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < tree->count; i++)
        if (process_is_running(tree->at[i]))
            tree->at[kept++] = tree->at[i];

    tree->count = kept;
    return kept > 0;
}

void process_tree_kill(process_tree *tree)
{
    process_tree left = *tree;

    *tree = (process_tree){0};
    for (uint32_t i = 0; i < left.count; i++)
        process_tree_signal(tree, left.at[i], SIGKILL);
    free(left.at);
}
