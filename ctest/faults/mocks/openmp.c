/* What an OpenMP runtime does under OMP_PROC_BIND=true when it is loaded. */
#define _GNU_SOURCE
#include <sched.h>

static int places[CPU_SETSIZE], count;

__attribute__((constructor)) static void bind_the_first_thread(void) {
    cpu_set_t set;
    sched_getaffinity(0, sizeof set, &set);
    for (int k = 0; k < CPU_SETSIZE; k++)
        if (CPU_ISSET(k, &set)) places[count++] = k;
    CPU_ZERO(&set);
    CPU_SET(places[0], &set);
    sched_setaffinity(0, sizeof set, &set);
}

int omp_get_num_places(void) { return count; }
int omp_get_place_num_procs(int place) { return place < count; }
void omp_get_place_proc_ids(int place, int* processors) { *processors = places[place]; }
