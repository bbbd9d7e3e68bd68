# One image for the server and for workers, with the compilers of Matchyard's languages but C# and Kotlin.
FROM python:3.12-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        cargo cmake default-jdk-headless g++ golang-go libseccomp2 make node-typescript nodejs \
        librust-chrono-dev librust-itertools-dev librust-libc-dev librust-rand-dev librust-regex+default-dev librust-time-dev \
    && rm -rf /var/lib/apt/lists/*

COPY . /source
# Add `train` for the guard's attacks. It is left out because torch takes several GB.
ARG EXTRAS=openspiel,pettingzoo
RUN pip install --no-cache-dir "/source[$EXTRAS]" && rm -rf /source

# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --create-home matchyard \
    && install --directory --owner matchyard --mode 0700 /data \
    && install --directory --owner matchyard /cache /secrets/postgres /secrets/redis /secrets/worker
USER matchyard
WORKDIR /home/matchyard
ENV MATCHYARD_CACHE=/cache

EXPOSE 8000
CMD ["matchyard", "up", "--host", "0.0.0.0", "--data", "/data"]
