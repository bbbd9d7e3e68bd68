// A Flappy Bird starter: it steers for the safe height nearest the middle.
#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

constexpr int MARGIN = 40;

struct Bar {
    int left, right, height, side;
};

int main() {
    std::ios::sync_with_stdio(false);
    std::string setting;
    int turns, gravity, push, speed;
    std::cin >> setting >> turns >> gravity >> push >> speed;

    int turn, y, v, score, bar_count;
    while (std::cin >> turn >> y >> v >> score >> bar_count) {
        std::vector<Bar> bars(bar_count);
        for (Bar& bar : bars) std::cin >> bar.left >> bar.right >> bar.height >> bar.side;
        std::sort(bars.begin(), bars.end(), [](const Bar& a, const Bar& b) { return a.left < b.left; });

        int lowest = 0, highest = 1000;
        for (const Bar& bar : bars) {
            if (bar.right <= 500) continue;  // Already passed
            int floor = bar.side == 1 ? std::max(lowest, bar.height + MARGIN) : lowest;
            int roof = bar.side == 0 ? std::min(highest, 1000 - bar.height - MARGIN) : highest;
            if (floor > roof) break;  // No one height suits both: see to the nearer bars first.
            lowest = floor;
            highest = roof;
        }

        int target = std::min(std::max(500, lowest), highest);
        double stops_at = y + v * (std::abs(v) + gravity) / (2.0 * gravity);
        std::cout << (stops_at < target ? 1 : 0) << std::endl;
    }
}
