# A public visdis that offers the sample and any packs in deploy/. See docs/sharing.md.
FROM python:3.11-slim

WORKDIR /app
COPY requirements.lock .
# That index lacks the locked versions of torch's dependencies, which the next install takes from the usual one.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --no-cache-dir --constraint requirements.lock --no-deps torch torchvision --index-url $TORCH_INDEX
COPY . .
RUN pip install --no-cache-dir --constraint requirements.lock .

# Hugging Face Spaces runs a container as user 1000.
RUN useradd --create-home --uid 1000 visdis
USER visdis
WORKDIR /home/visdis

ENV VISDIS_PACKS=/app/deploy STREAMLIT_SERVER_ADDRESS=0.0.0.0 STREAMLIT_SERVER_HEADLESS=true MALLOC_ARENA_MAX=2
EXPOSE 7860
HEALTHCHECK --start-period=20s CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:7860/_stcore/health', timeout=5)"]
CMD ["visdis", "app", "--public", "--port", "7860"]
