/* The writers of `whywait replay` and `whywait order`. Each call gives the answer for one process:
 * print_*() for people, and write_*() as an element of a JSON array. */
#ifndef WHYWAIT_REPORT_ANSWERS_H
#define WHYWAIT_REPORT_ANSWERS_H

#include "base/json.h"
#include "query/order.h"
#include "query/what_if.h"

/* `changes` describes what the replay changed. If it is NULL, the model's check is printed. */
void print_prediction(const struct prediction *p, const char *changes, FILE *out);
void write_prediction(const struct prediction *p, json *j);

void print_order(const struct order *order, FILE *out);
void write_order(const struct order *order, json *j);

#endif
