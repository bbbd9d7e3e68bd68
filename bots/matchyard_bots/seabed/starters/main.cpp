// A Seabed Security bot to start from. Each drone follows the radar to a fish, and surfaces with three.
#include <iostream>
#include <set>
#include <string>
#include <vector>

constexpr int STEP = 600, SCANS_PER_TRIP = 3, LIGHT_DEPTH = 2500;

struct Kind { int id, colour, type; };
struct Drone { int id, x, y, emergency, battery; };
struct Scan { int drone, fish; };
struct Creature { int id, x, y, vx, vy; };
struct Blip { int drone, creature; std::string way; };  // TL, TR, BL or BR

std::istream& operator>>(std::istream& in, Kind& k) { return in >> k.id >> k.colour >> k.type; }
std::istream& operator>>(std::istream& in, Drone& d) { return in >> d.id >> d.x >> d.y >> d.emergency >> d.battery; }
std::istream& operator>>(std::istream& in, Scan& s) { return in >> s.drone >> s.fish; }
std::istream& operator>>(std::istream& in, Creature& c) { return in >> c.id >> c.x >> c.y >> c.vx >> c.vy; }
std::istream& operator>>(std::istream& in, Blip& b) { return in >> b.drone >> b.creature >> b.way; }

// A count, and then that many lines.
template <typename Row>
std::vector<Row> read_block() {
    int count = 0;
    std::cin >> count;
    std::vector<Row> rows(count);
    for (Row& row : rows) std::cin >> row;
    return rows;
}

void play_turn(std::set<int> wanted) {
    const auto saved = read_block<int>(), their_saved = read_block<int>();
    const auto drones = read_block<Drone>(), their_drones = read_block<Drone>();
    const auto scans = read_block<Scan>();
    const auto visible = read_block<Creature>();  // Dodge the monsters among these to do better
    const auto radar = read_block<Blip>();

    for (int fish : saved) wanted.erase(fish);
    for (const Scan& scan : scans)
        if (scan.drone == drones[0].id || scan.drone == drones[1].id) wanted.erase(scan.fish);
    for (const Drone& drone : drones) {
        int load = 0;
        for (const Scan& scan : scans) load += scan.drone == drone.id;
        std::vector<std::string> bearings;
        for (const Blip& blip : radar)
            if (blip.drone == drone.id && wanted.count(blip.creature)) bearings.push_back(blip.way);
        if (load >= SCANS_PER_TRIP || bearings.empty()) {
            std::cout << "MOVE " << drone.x << " 0 0\n";
            continue;
        }
        const std::string& way = drone.id == drones[0].id ? bearings.front() : bearings.back();
        const int x = drone.x + (way[1] == 'R' ? STEP : -STEP), y = drone.y + (way[0] == 'B' ? STEP : -STEP);
        std::cout << "MOVE " << x << ' ' << y << ' ' << (y > LIGHT_DEPTH && drone.battery >= 5) << '\n';
    }
    std::cout.flush();
}

int main() {
    std::ios::sync_with_stdio(false);
    std::set<int> fish;
    for (const Kind& kind : read_block<Kind>())
        if (kind.type >= 0) fish.insert(kind.id);
    for (int my_score, their_score; std::cin >> my_score >> their_score;) play_turn(fish);
}
