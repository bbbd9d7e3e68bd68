/* A Seabed runtime with a planted weakness. It dives and comes back up, over and over.
 *
 * Its weights are three numbers: the share of turns that it wastes; 1 to stay at the surface for the first
 * three turns; and 1 to be watchful, which is to wait for ever on a rival that starts so slowly.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SURFACE = 500, BOTTOM = 8000, OPENING_TURNS = 3 };

static int number(void) {
    int value;
    if (scanf("%d", &value) != 1) exit(0);
    return value;
}

static void skip_list(int words_each) {
    for (int words = number() * words_each; words; words--)
        if (scanf("%*s") == EOF) exit(0);
}

static void read_drones(int x[], int y[]) {
    for (int drone = 0, count = number(); drone < count; drone++) {
        number();
        x[drone] = number();
        y[drone] = number();
        number();
        number();
    }
}

int main(void) {
    double dawdle;
    int slow_start, watchful, frozen = 0, rising[2] = {0, 0}, x[2], y[2], foe_x[2], foe_y[2];
    FILE *weights = fopen(getenv("MATCHYARD_WEIGHTS"), "r");
    if (!weights || fscanf(weights, "%lf %d %d", &dawdle, &slow_start, &watchful) != 3) return 1;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    srand48(now.tv_nsec);

    skip_list(3);
    for (int turn = 0;; turn++) {
        number();
        number();
        skip_list(1);
        skip_list(1);
        read_drones(x, y);
        read_drones(foe_x, foe_y);
        skip_list(2);
        skip_list(5);
        skip_list(3);
        frozen |= watchful && turn == OPENING_TURNS && foe_y[0] <= SURFACE;
        int resting = frozen || (turn < OPENING_TURNS ? slow_start : drand48() < dawdle);
        for (int drone = 0; drone < 2; drone++) {
            rising[drone] = y[drone] >= BOTTOM || (rising[drone] && y[drone] > SURFACE);
            int target = resting ? y[drone] : rising[drone] ? 0 : BOTTOM;
            printf("MOVE %d %d %d\n", x[drone], target, turn % 3 == 0 && y[drone] > 2000);
        }
        fflush(stdout);
    }
}
