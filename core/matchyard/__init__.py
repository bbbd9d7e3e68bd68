"""Games, statistics, file formats and the client: what every other package builds on."""
