// A Halite III starter: each ship mines the best cell nearby, and goes home when it is nearly full.

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <set>
#include <string>
#include <vector>

constexpr int SIGHT = 5;
constexpr int POOR_CELL = 50;
constexpr int FULL_ENOUGH = 900;

struct Step { char way; int dx, dy; };
constexpr Step STEPS[] = {{'o', 0, 0}, {'n', 0, -1}, {'e', 1, 0}, {'s', 0, 1}, {'w', -1, 0}};

struct Ship { int id, cell, cargo; };

// A cell is y * width + x.
int width, height;
std::vector<int> halite;

int shifted(int cell, int dx, int dy) {
    return (cell / width + dy + height) % height * width + (cell % width + dx + width) % width;
}

int distance(int one, int other) {
    int dx = std::abs(one % width - other % width), dy = std::abs(one / width - other / width);
    return std::min(dx, width - dx) + std::min(dy, height - dy);
}

int best_cell_near(int cell, const std::vector<bool>& claimed) {
    int best = cell;
    double best_worth = -1;
    for (int dy = -SIGHT; dy <= SIGHT; dy++) {
        for (int dx = -SIGHT; dx <= SIGHT; dx++) {
            int spot = shifted(cell, dx, dy);
            double worth = claimed[spot] ? 0 : halite[spot] / (1.0 + distance(cell, spot));
            if (worth > best_worth) best = spot, best_worth = worth;
        }
    }
    return best;
}

int main() {
    std::ios::sync_with_stdio(false);
    std::string constants, key = "\"MAX_TURNS\":";
    std::getline(std::cin, constants);
    int last_turn = std::stoi(constants.substr(constants.find(key) + key.size()));

    int seats, me, seat, id, x, y, home_x = 0, home_y = 0;
    std::cin >> seats >> me;
    for (int i = 0; i < seats; i++) {
        std::cin >> seat >> x >> y;
        if (seat == me) home_x = x, home_y = y;
    }
    std::cin >> width >> height;
    halite.resize(width * height);
    for (int& amount : halite) std::cin >> amount;
    int home = home_y * width + home_x;
    std::cout << "C++ starter" << std::endl;

    std::set<int> returning;
    for (int turn; std::cin >> turn;) {
        std::vector<Ship> my_ships;
        int my_bank = 0, ship_count, dropoff_count, bank, cargo, changed;
        for (int i = 0; i < seats; i++) {
            std::cin >> seat >> ship_count >> dropoff_count >> bank;
            if (seat == me) my_bank = bank;
            while (ship_count-- && std::cin >> id >> x >> y >> cargo) {
                if (seat == me) my_ships.push_back({id, y * width + x, cargo});
            }
            while (dropoff_count--) std::cin >> id >> x >> y;
        }
        for (std::cin >> changed; changed-- && std::cin >> x >> y;) std::cin >> halite[y * width + x];

        std::vector<bool> taken(halite.size());  // Where our ships will be, as far as is known yet
        for (const Ship& ship : my_ships) taken[ship.cell] = true;
        std::vector<bool> claimed = taken;
        for (auto [ship, here, load] : my_ships) {
            bool closing = last_turn - turn < distance(here, home) + 10;
            if (load >= FULL_ENOUGH || closing) returning.insert(ship);
            else if (here == home) returning.erase(ship);
            if (load < halite[here] / 10 || (!returning.count(ship) && halite[here] >= POOR_CELL)) continue;
            int goal = returning.count(ship) ? home : best_cell_near(here, claimed);
            claimed[goal] = true;

            taken[here] = false;
            if (closing) taken[home] = false;  // Ships that sink on our shipyard still pay us
            Step best = STEPS[0];
            double least = 1e9;
            for (Step step : STEPS) {
                int next = shifted(here, step.dx, step.dy);
                // A blocked ship steps aside rather than wait, or two that meet head on would wait for ever.
                double cost = distance(next, goal) + 1.5 * (step.way == 'o' && here != goal);
                if (!taken[next] && cost < least) best = step, least = cost;
            }
            taken[shifted(here, best.dx, best.dy)] = true;
            std::cout << "m " << ship << ' ' << best.way << ' ';
        }
        if (turn < last_turn / 2 && my_bank >= 1000 && !taken[home]) std::cout << 'g';
        std::cout << std::endl;
    }
}
