/* Paths as the URIs that SARIF asks for. Both functions return allocated text. */
#ifndef WHYWAIT_REPORT_URI_H
#define WHYWAIT_REPORT_URI_H

/* Removes "./" and doubled slashes, and resolves "../" if the path is absolute: "/a/build/../b.cu"
 * becomes "/a/b.cu". Unlike realpath(), it works on files that are not on this machine. */
char *normalised_path(const char *path);

/* "file:///a%20b.cu" for "/a b.cu". A relative path gets no scheme. */
char *path_to_uri(const char *path);

#endif
