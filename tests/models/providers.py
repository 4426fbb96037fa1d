"""Each provider's own LangChain client, pointed at the stub."""

from langchain_anthropic import ChatAnthropic
from langchain_ollama import ChatOllama
from langchain_openai import AzureChatOpenAI, ChatOpenAI

from benchmarks.stub import is_critic


def usual(body):
    return "APPROVE" if is_critic(body) else "A note."


def openai(stub, **fields):
    return ChatOpenAI(model="m", base_url=stub.url, **fields)


def responses(stub, **fields):
    return openai(stub, use_responses_api=True, **fields)


def azure(stub, **fields):
    return AzureChatOpenAI(
        azure_deployment="prod", azure_endpoint=stub.host, api_version="2024-10-21", **fields
    )


def claude(stub, model="claude-haiku-4-5", **fields):
    return ChatAnthropic(model=model, base_url=stub.host, api_key="secret-key-12345", **fields)


def ollama(stub, **fields):
    return ChatOllama(model="llama3.2:3b", base_url=stub.host, **fields)


ALL = [openai, responses, azure, claude, ollama]
