/* Statements that come equally often form a level, and nested loops have one level each:
 *
 *     for epoch in range(20):          20 times      print(loss.item())
 *         for batch in loader:         2,000         batch.cuda(), the head, the optimizer
 *             for layer in layers:     64,000        the layer's kernels
 *
 * The step is the outermost level that does work of its own. Epochs hardly do, and layers are told
 * from steps by not exchanging anything with the host. */
#ifndef WHYWAIT_MODEL_LEVELS_H
#define WHYWAIT_MODEL_LEVELS_H

#include "model/pattern.h"

/* The statement whose calls begin the steps, or NULL if there is no loop. */
const struct statement *choose_anchor(const struct pattern *p);

#endif
